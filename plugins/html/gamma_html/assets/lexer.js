// Colours Rust. A file is read only as far as it has been shown.

const KINDS = ["", "comment", "string", "number", "keyword", "type", "call", "meta"];
const KIND = Object.fromEntries(KINDS.map((name, number) => [name, number]));
const KEYWORDS = new Set(
  `as async await break const continue crate dyn else enum extern false fn for if impl in let loop
  match mod move mut pub ref return self static struct super trait true type unsafe use where
  while`.split(/\s+/),
);
const TYPE = /^(?:[A-Z]|(?:[iu](?:8|16|32|64|128|size)|f32|f64|bool|char|str)$)/;
const TOKEN = new RegExp(
  [
    /(?<comment>\/\/[^\n]*)/,
    /(?<block>\/\*)/,
    /[bc]?r(?<raw>#*)"/,
    /(?<quote>[bc]?")/,
    /(?<string>b?'(?:\\.[^'\n]{0,8}|[^\\'\n])')/u,
    /(?<meta>'\w+|#!?\[\w*\]?)/,
    /(?<number>\d\w*(?:\.\d\w*)?)/,
    /(?<word>[\p{L}_][\p{L}\p{N}_]*)/u,
  ]
    .map((part) => part.source)
    .join("|"),
  "gu",
);

class Lexer {
  #at = 0;

  constructor(text) {
    this.text = text;
    this.kinds = new Uint8Array(text.length);
  }

  /** An index into `KINDS` for each unit of the text, right at least up to `offset`. */
  upTo(offset) {
    while (this.#at < Math.min(offset, this.text.length)) {
      TOKEN.lastIndex = this.#at;
      const found = TOKEN.exec(this.text);
      if (found) {
        const [kind, end] = this.#token(found.groups, TOKEN.lastIndex);
        this.kinds.fill(KIND[kind], found.index, end);
        this.#at = end;
      } else this.#at = this.text.length;
    }
    return this.kinds;
  }

  #token(token, end) {
    if (token.word) return [this.#word(token.word, end), end];
    if (token.block) return ["comment", this.#closing(/\/\*|\*\//g, end, { "/*": 1, "*/": -1 })];
    if (token.quote) return ["string", this.#closing(/\\[^]|"/g, end, { '"': -1 })];
    if (token.raw === undefined) return [KINDS.find((kind) => token[kind]), end];
    const close = `"${token.raw}`;
    return ["string", this.#closing(new RegExp(close, "g"), end, { [close]: -1 })];
  }

  #word(word, end) {
    if (KEYWORDS.has(word)) return "keyword";
    if (TYPE.test(word)) return "type";
    if (this.text[end] === "!" && this.text[end + 1] !== "=") return "meta";
    return this.text[end] === "(" ? "call" : "";
  }

  #closing(pattern, from, steps) {
    pattern.lastIndex = from;
    for (let depth = 1, found; (found = pattern.exec(this.text)); ) {
      if (!(depth += steps[found[0]] ?? 0)) return pattern.lastIndex;
    }
    return this.text.length;
  }
}
