import { randomBytes } from "node:crypto"

export const TOTAL = 40
export const REPORT = "audit.md"

const HANDLERS = ["orders", "billing", "search", "accounts", "uploads", "exports", "webhooks", "sessions"]
const FAULTS = [
  "retries without a limit",
  "swallows a timeout",
  "logs the request body",
  "holds a lock across a network call",
  "trusts a length from the client",
]

/** Each finding ends in a random tag, so nobody can write it without having been shown it. */
export const invent = () =>
  Array.from({ length: TOTAL }, (_, index) => {
    const place = `src/${HANDLERS[index % HANDLERS.length]}.ts:${12 + index * 7}`
    return `${index + 1}. ${place} ${FAULTS[index % FAULTS.length]} [${randomBytes(3).toString("hex")}]`
  })

/** The whole findings that stand in a text, whether as lines or inside a JSON string. */
export const findIn = (text: string) => [...new Set(text.match(/\d+\. src\/\w+\.ts:\d+ [a-z ]+ \[[0-9a-f]{6}\]/g))]
