// Finds and ranks passages in the index that tools/sphinx_search.py writes.
window.rlbookSearchEngine = (() => {
  // A Greek letter is a word by itself, so that "γλ" can be found by "lambda".
  const WORD = /\p{sc=Greek}|(?:(?!\p{sc=Greek})[\p{L}\p{N}\p{M}])+/gu;
  const GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho " +
    "sigma sigma tau upsilon phi chi psi omega"
  ).split(" "); // in Unicode's order, which has two sigmas
  const IGNORED = new Set("a an and are do does how in is of the to what why".split(" "));
  // Spellings and inflections only. A full stemmer would reduce "importance" to "import".
  const REDUCTIONS = [
    [/(?<=...)is(?=e[drs]?$|ers$|ing$|ations?$)/, "iz"],
    [/(?<=...)our/, "or"],
    [/(?<=..)ie[sd]$/, "y"],
    [/(?<=..[^su])s$/, ""],
    [/(?<=[aeiouy].*)(?<=...)(?:ing|(?<!e)ed)$/, ""],
    [/(?<=...)e$/, ""],
    [/(?<=..[^s])s$/, ""], // what is left of "biases"
    [/(?<=..)([a-z])\1$/, "$1"],
  ];
  const MODULE = /^\s*(rl|rlbook_lib|eq)\./;
  const RANK = { exactName: 3, keyTerm: 2, other: 1 };
  const BOOST = { phrase: 2, heading: 2.5, name: 4, repeatedPage: 0.6, copy: 0.2, endMatter: 0.4 };
  const END_MATTER = /^(Key terms|References|Exercises?\b|Bibliography)/;
  const [SATURATION, LENGTH_WEIGHT] = [1.2, 0.5]; // BM25's k1 and b

  const fold = (word) =>
    word
      .normalize("NFKD")
      .toLowerCase()
      .replace(/\p{M}/gu, "")
      .replace(/[α-ω]/, (letter) => GREEK[letter.charCodeAt(0) - "α".charCodeAt(0)]);
  const stems = new Map();
  const stem = (word) => {
    if (!stems.has(word)) {
      stems.set(word, REDUCTIONS.reduce((text, rule) => text.replace(...rule), fold(word)));
    }
    return stems.get(word);
  };
  const words = (html) => html.replace(/<\/?su[bp]>|&\w+;/g, " ").match(WORD) ?? [];
  const significant = (all) => all.filter((word) => !IGNORED.has(word.toLowerCase()));
  const keys = (html) => significant(words(html)).map(stem);

  class Engine {
    #entries = []; // headings and passages
    #holders = new Map(); // for each stem, the entries that hold it
    #terms = new Map(); // for each spelling of a key term, the passages that introduce it
    #vocabulary;
    #meanLength;

    constructor(pages) {
      for (const page of pages) this.#addPage(page);
      this.#vocabulary = [...stems].map(([word, key]) => [fold(word), key]);
      const total = this.#entries.reduce((sum, entry) => sum + entry.keys.length, 0);
      this.#meanLength = total / this.#entries.length;
    }

    #addPage(page) {
      const byAnchor = new Map();
      for (const section of page.sections) {
        const context = keys(`${page.sections[0].title} ${section.title}`);
        const { anchor, name, title, passages } = section;
        const heading = { anchor, name, html: title, isHeading: true };
        for (const passage of [heading, ...passages]) {
          const entry = { ...passage, page, section, context, keys: keys(passage.html) };
          const owner = entry.isHeading ? "" : (section.name ?? ""); // as in PPO.clip_range
          entry.fullName = entry.name ? `.${owner}.${entry.name}`.toLowerCase() : "";
          this.#entries.push(entry);
          if (!byAnchor.has(entry.anchor)) byAnchor.set(entry.anchor, entry);
          for (const key of new Set(entry.keys)) append(this.#holders, key, entry);
        }
      }
      for (const { name, spellings, anchor } of page.terms) {
        for (const spelling of new Set(spellings.map((each) => keys(each).join(" ")))) {
          append(this.#terms, spelling, { entry: byAnchor.get(anchor), term: name });
        }
      }
    }

    // The best entry of each section, best first, with the stems to mark in it.
    search(query) {
      const wanted = this.#alternatives(query);
      const marked = wanted.flatMap((each) => [...each]);
      const terms = this.#terms.get(keys(query).join(" ")) ?? [];
      const hits = terms.map(({ entry, term }) => {
        const withTerm = [...marked, ...keys(term)];
        return { entry, term, marked: withTerm, rank: RANK.keyTerm, score: 0 };
      });

      const best = new Map();
      const name = `.${query.replace(MODULE, "").replace("()", "").trim().replace(/\s+/g, ".")}`;
      const weights = wanted.map((each) => this.#rarity(each));
      for (const entry of new Set(marked.flatMap((key) => this.#holders.get(key) ?? []))) {
        const isNamed = entry.fullName.endsWith(name.toLowerCase());
        const score = this.#score(entry, wanted, weights) * (isNamed ? BOOST.name : 1);
        // A query that is written as code asks for that name, and a hyperparameter comes first.
        const hit =
          isNamed && /[_.]/.test(query)
            ? { entry, marked, rank: RANK.exactName, score: entry.isHeading ? 1 : 2 }
            : { entry, marked, rank: RANK.other, score };
        const rival = best.get(entry.section);
        if (hit.score && (!rival || byRank(hit, rival) < 0)) best.set(entry.section, hit);
      }
      for (const { entry } of terms) best.delete(entry.section);
      return [...hits, ...spreadOverPages([...best.values()])].sort(byRank);
    }

    // For each word of the query, the stems that match it. The last may be unfinished.
    #alternatives(query) {
      const all = query.replace(MODULE, "").match(WORD) ?? [];
      const typed = significant(all).length ? significant(all) : all.slice(-1); // "the" of "theorem"
      return typed.map((word, place) => {
        if (this.#holders.has(stem(word)) || place < typed.length - 1) {
          return new Set([stem(word)]);
        }
        const start = fold(word);
        const completions = this.#vocabulary.filter(([whole]) => whole.startsWith(start));
        return new Set(completions.map(([, key]) => key));
      });
    }

    #rarity(alternatives) {
      let holders = 0;
      for (const key of alternatives) holders += this.#holders.get(key)?.length ?? 0;
      return Math.log(1 + this.#entries.length / (1 + holders));
    }

    // BM25, or zero unless every word is in the entry, its heading or its page's title.
    #score(entry, wanted, weights) {
      const length = 1 - LENGTH_WEIGHT + (LENGTH_WEIGHT * entry.keys.length) / this.#meanLength;
      let score = 0;
      for (const [place, alternatives] of wanted.entries()) {
        const count = entry.keys.filter((key) => alternatives.has(key)).length;
        const inContext = entry.context.some((key) => alternatives.has(key));
        if (!count && !inContext) return 0;
        score += weights[place] * (count / (count + SATURATION * length) + (inContext ? 0.2 : 0));
      }
      if (phraseStart(entry.keys, wanted) >= 0) {
        score *= BOOST.phrase * (entry.isHeading && !entry.name ? BOOST.heading : 1);
      }
      return END_MATTER.test(entry.section.title) ? score * BOOST.endMatter : score;
    }
  }

  const append = (map, key, value) => map.get(key)?.push(value) ?? map.set(key, [value]);
  const byRank = (a, b) => b.rank - a.rank || b.score - a.score;
  const phraseStart = (sequence, wanted) =>
    sequence.findIndex((_, start) => wanted.every((each, k) => each.has(sequence[start + k])));

  // Each further hit on a page counts for less, so that no page fills the list. So does a copy
  // of an earlier hit, such as a hyperparameter that many agents have.
  const spreadOverPages = (hits) => {
    const earlier = new Map();
    const texts = new Set();
    for (const hit of hits.sort(byRank)) {
      const count = earlier.get(hit.entry.page) ?? 0;
      hit.score *= BOOST.repeatedPage ** count;
      if (count >= 2) hit.rank = RANK.other; // a name that every agent has, such as gamma
      if (!hit.entry.isHeading && texts.has(hit.entry.html)) hit.score *= BOOST.copy;
      texts.add(hit.entry.html);
      earlier.set(hit.entry.page, count + 1);
    }
    return hits;
  };

  return { Engine, WORD, stem, keys };
})();
