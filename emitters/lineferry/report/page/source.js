// Where the data come from: this file, or the server. records.py describes them.

import { byId } from "./elements.js";
import { recall } from "./storage.js";

/** The server did not answer as it should. A `status` of 0 means that it did not answer at all. */
export class ServerError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

class FileSource {
  isLive = false;
  #batchSize = Number(document.documentElement.dataset.batchSize);
  #blocks = new Map();

  overview() {
    return this.#block("overview");
  }

  /** One record for each node, which is empty if there is none. */
  records(part, nodes) {
    const read = async ({ number }) => {
      const first = number - (number % this.#batchSize);
      return (await this.#block(`${part}-${first}`))?.[number - first] ?? {};
    };
    return Promise.all(nodes.map(read));
  }

  allSchemas(nodes) {
    return this.records("schemas", nodes);
  }

  #block(name) {
    if (!this.#blocks.has(name)) this.#blocks.set(name, this.#unpack(byId(`data-${name}`)?.textContent));
    return this.#blocks.get(name);
  }

  async #unpack(base64) {
    if (!base64) return null;
    const text = atob(base64);
    const packed = new Uint8Array(text.length);
    for (let at = 0; at < text.length; at++) packed[at] = text.charCodeAt(at);
    return new Response(new Response(packed).body.pipeThrough(new DecompressionStream("deflate-raw"))).json();
  }
}

class ServerSource {
  isLive = true;
  token = recall("token");
  askedAt = 0;
  /** Whether the last overview was made before it was asked for. */
  isKept = false;
  #records = new Map();

  /** Where a new one is slow to make, the server may answer with one of up to that age. */
  async overview(seconds) {
    this.askedAt = Date.now();
    const overview = await this.#ask(`overview?max_age=${seconds}`);
    this.#records = new Map();
    return overview;
  }

  async records(part, nodes) {
    const known = this.#records;
    const key = (node) => `${part} ${node.urn}`;
    const missing = nodes.filter((node) => !known.has(key(node)));
    if (missing.length) {
      const found = await this.#ask("part", { part, urns: missing.map((node) => node.urn) });
      for (const node of missing) known.set(key(node), found[node.urn] ?? {});
    }
    return nodes.map((node) => known.get(key(node)));
  }

  async allSchemas(nodes) {
    const found = await this.#ask("search?max_age=60");
    return nodes.map((node) => found[node.urn] ?? {});
  }

  /** The path is relative, so that a proxy may serve the page below a path of its own. */
  async #ask(path, body = {}) {
    // A header holds bytes, one to a character.
    const bytes = String.fromCharCode(...new TextEncoder().encode(this.token ?? ""));
    const headers = this.token ? { Authorization: `Bearer ${bytes}` } : {};
    const request = { method: "POST", headers, body: JSON.stringify(body), redirect: "error" };
    const response = await fetch(`page/${path}`, { ...request, signal: AbortSignal.timeout(120_000) }).catch(
      () => {
        throw new ServerError(0, "The server does not answer.");
      },
    );
    const answer = await response.json().catch(() => null);
    if (path.startsWith("overview")) this.isKept = response.headers.has("Age");
    if (response.ok && answer) return answer;
    throw new ServerError(
      response.status,
      answer?.error ?? `The server's answer (${response.status}) cannot be read.`,
    );
  }
}

export const source = byId("data-overview") ? new FileSource() : new ServerSource();

export const recordOf = async (part, node) => (await source.records(part, [node]))[0];
