export { plain, plainLines as lines } from "#api/escape"

export const count = (amount: number, noun: string) => `${amount} ${noun}${amount === 1 ? "" : "s"}`

export function duration(ms: number) {
  const seconds = Math.max(0, Math.floor(ms / 1000))
  const minutes = Math.floor(seconds / 60)
  const hours = Math.floor(minutes / 60)
  if (minutes === 0) return `${seconds}s`
  if (hours === 0) return `${minutes}m ${seconds % 60}s`
  return hours < 48 ? `${hours}h ${minutes % 60}m` : `${Math.floor(hours / 24)}d`
}

/** As `duration`, but finer below ten seconds, which most tool calls are. */
export function span(ms: number) {
  if (ms < 1000) return `${Math.round(ms)}ms`
  return ms < 10_000 ? `${(Math.floor(ms / 100) / 10).toFixed(1)}s` : duration(ms)
}

/** An ISO time in the reader's own zone, with its date unless that is today's. */
export function localTime(iso: string) {
  const time = new Date(iso)
  const today = time.toDateString() === new Date().toDateString()
  return time.toLocaleString([], {
    hour: "numeric",
    minute: "2-digit",
    ...(!today && { month: "short", day: "numeric" }),
  })
}

/** Gives false for a cost of zero, so that a model with no price does not look free. */
export const dollars = (cost: number) => cost > 0 && (cost < 0.005 ? "<$0.01" : `$${cost.toFixed(2)}`)

export const dotted = (...parts: (string | false | undefined)[]) => parts.filter(Boolean).join(" · ")
