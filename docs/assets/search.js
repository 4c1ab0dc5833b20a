// The theme's search worker, with one more rule: a heading that the query names exactly is first.
// Left alone, it ranks rare words above common ones, so "audit" finds audit_libsvm before audit.

const EXACT = 1e12; // More than any score of the theme's.
// Of several exact matches, those in the chapters lead, then those in the API, then the rest.
const LEADING = [/^book\/(?!glossary|mistakes)/, /^reference\/api/, /^/];

const normalised = (name) => name.toLowerCase().replace(/[\s-]+/g, " ").trim().replace(/^the /, "");

// A heading may hold several names: a claim's title and id, or a term in two languages.
// A dotted Python name is also known by its last part.
function names(title) {
  const parts = title.replace(/<\/?mark>/g, "").split(/<\/?code>|[·、,，()（）]/);
  return parts.flatMap((name) => [name, name.split(".").at(-1)]).map(normalised);
}

// Each page is a list of its matching sections, best first.
function promoteExact(pages, query) {
  for (const sections of pages) {
    for (const section of sections) {
      if (!names(section.title).includes(normalised(query))) continue;
      const place = LEADING.findIndex((pattern) => pattern.test(section.location));
      section.score = EXACT * (LEADING.length - place);
    }
    sections.sort((a, b) => b.score - a.score);
  }
  pages.sort((a, b) => b[0].score - a[0].score);
}

// The theme's worker answers each query before it reads the next.
let query = "";
addEventListener("message", ({ data: message }) => (query = message.data));
const send = postMessage.bind(self);
self.postMessage = (message) => {
  if (message.data?.items) promoteExact(message.data.items, query);
  send(message);
};
importScripts(`javascripts/workers/${location.search.slice(1)}`);

// The index merges the nodes of its word graph that have the same key. Its own key runs each letter
// into a node's number, so digits can make different nodes alike. That invents words, and a query
// that reaches one, such as "C", then finds nothing at all.
lunr.TokenSet.prototype.toString = function () {
  const edges = Object.keys(this.edges).sort().map((letter) => `${letter}${this.edges[letter].id};`);
  return `${Number(this.final)}${edges.join("")}`;
};
