// Requests to the service, and polling.

import { useEffect, useRef, useState } from "./ui.js";

const TIMEOUT_MS = 8000;

class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/**
 * Returns a function that calls a route under /v1 with this token. A status of 0 means no answer.
 * A list in `query` is repeated, and `body` may be a file. With `wantsFile`, the answer is `{file, headers}`.
 */
export function connect(token, onSignedOut) {
  return async (method, route, { query = {}, body, wantsFile, timeoutMs = TIMEOUT_MS } = {}) => {
    const given = Object.entries(query).flatMap(([name, value]) => [value ?? []].flat().map((each) => [name, each]));
    const isFile = body instanceof Blob;
    let response, answer;
    try {
      response = await fetch(`../v1${route}?${new URLSearchParams(given)}`, {
        method,
        headers: {
          Authorization: `Bearer ${token}`,
          "Content-Type": `application/${isFile ? "octet-stream" : "json"}`,
        },
        body: isFile ? body : body && JSON.stringify(body),
        cache: "no-store",
        signal: AbortSignal.timeout(timeoutMs),
      });
      answer =
        wantsFile && response.ok ? { file: await response.blob(), headers: response.headers } : await response.json();
    } catch {
      throw new Refusal(0, "the service cannot be reached");
    }
    if (response.status === 401) onSignedOut?.();
    if (!response.ok) throw new Refusal(response.status, answer.detail);
    return answer;
  };
}

/**
 * Calls `ask` now, whenever `keys` change, and then every `everyMs(value)`. Changes during a call cause one more.
 * Returns `{value, at, error, refresh}`. After an error the last value stays, and `at` is when it arrived.
 */
export function usePolled(ask, keys, everyMs) {
  const [state, setState] = useState({});
  const loop = useRef({}).current;
  Object.assign(loop, { ask, everyMs });

  loop.run ??= async () => {
    clearTimeout(loop.timer);
    loop.again = loop.busy;
    if (loop.busy || loop.ended) return;
    loop.busy = true;
    try {
      loop.value = await loop.ask();
      setState({ value: loop.value, at: Date.now() });
    } catch (error) {
      setState((last) => ({ ...last, error }));
    }
    loop.busy = false;
    if (loop.again) loop.run();
    else loop.timer = setTimeout(() => document.hidden || loop.run(), loop.everyMs(loop.value));
  };

  useEffect(() => void loop.run(), keys);
  useEffect(() => {
    document.addEventListener("visibilitychange", loop.run);
    return () => {
      loop.ended = true;
      document.removeEventListener("visibilitychange", loop.run);
    };
  }, []);
  return { ...state, refresh: loop.run };
}
