import { join } from "node:path"

/** What the sender does next, as upstream's CONTRIBUTING.md and AGENTS.md have it. */
export function steps(branch: string, paths: readonly string[]) {
  const changes = (name: string) => paths.some((path) => path.startsWith(`packages/${name}/`))
  return [
    `1. Open a feature request from ${join(import.meta.dirname, "ISSUE.md")},`,
    "   and wait for design approval. Without it, a pull request is likely to be closed.",
    "2. In the checkout, which should be at origin/dev, run:\n",
    `     git switch ${branch}`,
    "     bun install",
    ...(changes("schema") ? ["protocol", "client"].map((name) => `     bun run --cwd packages/${name} generate`) : []),
    "     bun run check",
    ...["plugin", "core"].filter(changes).map((name) => `     bun run --cwd packages/${name} test`),
    "\n   Add what the install and the generators change to the commit that caused it.",
    "3. Send each commit as its own pull request against dev, with the commit's title, from a branch that is named",
    "   in at most three words with hyphens and no slash. Export with --only makes such a branch.",
    `4. Its text is ${join(import.meta.dirname, "<patch>", "PR.md")}. Put it in your own words, as long`,
    "   generated texts may be ignored, and add the issue's number. Tick both boxes of the checklist once they are",
    "   true: a pull request without them is closed after 72 hours.",
  ].join("\n")
}
