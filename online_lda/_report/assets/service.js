// Only for a served page: follows new snapshots, and scores a text. Paths are relative, so it works behind a proxy.

const REFRESH_MS = 3000;

class Service {
  constructor({ onContent, onResult }) {
    Object.assign(this, { onContent, onResult, headers: {}, etag: "", lastRequest: 0 });
    byId("trial").hidden = false;
    byId("text").oninput = () => {
      clearTimeout(this.typing);
      this.typing = setTimeout(() => this.score(), 200);
    };
    byId("login").onsubmit = (event) => {
      event.preventDefault();
      this.headers = { Authorization: `Bearer ${byId("token").value.replace(/[^!-~]/g, "")}` };
      this.refresh();
    };
    this.follow();
  }

  async follow() {
    if (!document.hidden) await this.refresh();
    setTimeout(() => this.follow(), REFRESH_MS);
  }

  async refresh() {
    let notice = "";
    try {
      const answer = await fetch("report.json", { headers: { ...this.headers, "If-None-Match": this.etag }, cache: "no-store" });
      byId("login").hidden = answer.status !== 401;
      if (answer.ok) {
        this.onContent(await answer.json());
        this.etag = answer.headers.get("ETag");
        this.score();
      } else if (answer.status === 401) {
        notice = this.headers.Authorization ? "That token is wrong." : "This service asks for its token.";
      } else if (answer.status !== 304) {
        notice = answer.status === 503 ? "Waiting for the first snapshot." : `The service answers with status ${answer.status}.`;
      }
    } catch {
      notice = "The service does not answer, so this page may be out of date.";
    }
    byId("notice").textContent = notice;
  }

  async score() {
    const [text, requestNumber] = [byId("text").value, ++this.lastRequest];
    let result = null;
    if (text.trim()) {
      const request = {
        method: "POST",
        headers: { ...this.headers, "Content-Type": "application/json" },
        body: JSON.stringify({ documents: [{ text }] }),
      };
      const answer = await fetch("v1/score", request).then((r) => r.json()).catch(() => ({ error: "The service does not answer." }));
      result = answer.results?.[0] ?? { topics: [], error: answer.error };
    }
    if (requestNumber === this.lastRequest) this.onResult(result); // a newer request makes this answer stale
  }
}
