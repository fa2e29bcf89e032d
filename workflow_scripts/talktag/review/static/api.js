const STOPPED = "The server does not answer. If it has stopped, start `talktag review` again, and open the new address that it prints.";

/** Addresses are relative, so each starts with the token. */
export async function ask(name, question, seconds) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(question) };
  // Under the page's own policy, some browsers would give the origin as "null".
  const options = { ...(question && post), referrerPolicy: "same-origin", signal: seconds && AbortSignal.timeout(1000 * seconds) };
  const response = await fetch(`api/${name}`, options).catch(() => null);
  if (!response || response.status === 403) throw new Error(STOPPED);
  if (response.ok) return response.json();
  const answer = await response.json().catch(() => ({}));
  throw new Error(answer.error ?? `The server failed (${response.status}). Its terminal says why.`);
}
