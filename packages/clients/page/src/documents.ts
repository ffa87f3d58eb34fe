/* oxlint-disable import/default -- The build gives a `?browser` module its default export. */
import { createHash } from "node:crypto"
import { MARK } from "./address"
import main from "./browser/main.tsx?browser"
import form from "./browser/sign-in.tsx?browser"

const hash = (text: string) => `'sha256-${createHash("sha256").update(text).digest("base64")}'`

/** One file that holds all of a page, with a policy under which nothing else can run in it, load into it or frame it. */
function document({ script, style }: typeof main) {
  const policy = [
    "default-src 'none'",
    `script-src ${hash(script)}`,
    `style-src ${hash(style)}`,
    "connect-src 'self'",
    "img-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
  ]
  return {
    html: `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Subagents</title>
<style>${style}</style>
<body><noscript>This page needs JavaScript.</noscript>
<script type="module">${script}</script>
</html>`,
    headers: {
      "content-security-policy": policy.join("; "),
      "cross-origin-opener-policy": "same-origin",
      "cache-control": "no-store",
      "referrer-policy": "same-origin",
      "x-content-type-options": "nosniff",
      [MARK]: "1",
    },
  }
}

export const page = document(main)
export const signIn = document(form)
