// Finds topics by any word of the vocabulary, by label or by id.

const fold = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase().replaceAll("ß", "ss");

// A text is split much as the model splits it: into words, or into pairs of characters in scripts without spaces.
const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}";
const PIECES = new RegExp(`([${UNSPACED}]|(?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}])+)`, "u");
const isUnspaced = (piece) => new RegExp(`^[${UNSPACED}]$`, "u").test(piece);

function termsOf(text) {
  const parts = text.split(PIECES); // the odd indices hold the matches
  return parts.flatMap((part, i) => {
    if (i % 2 === 0 || !isUnspaced(part)) return i % 2 ? [part] : [];
    return parts[i + 1] === "" && isUnspaced(parts[i + 2]) ? [part + parts[i + 2]] : [];
  });
}

class Index {
  constructor(data) {
    this.data = data;
  }

  // The indices of the words that equal the term, or else of the five most frequent words that start with it.
  wordsFor(term) {
    this.folded ??= this.data.words.map(fold);
    const where = (test) => this.folded.flatMap((word, w) => (test(word) ? [w] : []));
    const exact = where((word) => word === term);
    if (exact.length) return exact;
    return where((word) => word.startsWith(term)).sort((a, b) => this.data.frequencies[b] - this.data.frequencies[a]).slice(0, 5);
  }

  // Returns the matched `words`, and `uses`, which maps each topic to its fraction of those words' tokens.
  // `homes[w]` lists word w's main topics, as [topic, percent, topic, percent, ...].
  search(query) {
    const { topics, homes, frequencies } = this.data;
    const whole = fold(query).trim();
    const phrase = this.wordsFor(whole);
    const groups = (phrase.length ? [phrase] : termsOf(whole).slice(0, 10).map((term) => this.wordsFor(term)))
      .filter((group) => group.length);
    const uses = new Map();
    for (const group of groups) {
      const total = group.reduce((sum, w) => sum + frequencies[w], 0);
      for (const w of group) {
        for (let i = 0; i < homes[w].length; i += 2) {
          const part = (homes[w][i + 1] / 100) * (frequencies[w] / total) / groups.length;
          uses.set(homes[w][i], (uses.get(homes[w][i]) ?? 0) + part);
        }
      }
    }
    for (const { topic, label } of topics) {
      const isNamed = ` ${fold(label)}`.includes(` ${whole}`) || String(topic) === whole;
      if (isNamed && !uses.has(topic)) uses.set(topic, 0);
    }
    return { uses, words: groups.flat().map((w) => this.data.words[w]) };
  }
}
