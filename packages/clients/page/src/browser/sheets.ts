/** About how many characters of a draft are in the document at a time. */
export const SHEET = 20_000

/** The last sheet takes the rest, so that the end of a draft is never a few characters on their own. */
export const sheetCount = (text: string) => Math.max(1, Math.floor(text.length / SHEET))

/** A sheet starts with a line if one starts near, and never inside a character. */
function start(text: string, index: number) {
  if (index === 0) return 0
  if (index >= sheetCount(text)) return text.length
  const at = index * SHEET
  const lineBreak = text.slice(at, at + 1000).indexOf("\n")
  if (lineBreak >= 0) return at + lineBreak + 1
  return /[\udc00-\udfff]/.test(text.charAt(at)) ? at + 1 : at
}

export const sheet = (text: string, index: number) => text.slice(start(text, index), start(text, index + 1))
