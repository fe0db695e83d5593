"""Names for trends by date, and for the HTML report."""

from online_lda._report.corpus import Dates, corpus_trends, summarise_corpus
from online_lda._report.page import report_page
from online_lda._report.report import Report
from online_lda._report.trends import Trends

__all__ = ["Dates", "Report", "Trends", "corpus_trends", "report_page", "summarise_corpus"]
