// For a terminal only, since the widths are Bun's.
import { plain } from "./text"

const graphemes = new Intl.Segmenter()

/** One line of at most `width` terminal cells. */
export function clip(text: string, width: number) {
  const line = plain(text)
  if (Bun.stringWidth(line) <= width) return line
  const kept = { text: "", width: 0 }
  for (const { segment } of graphemes.segment(line)) {
    kept.width += Bun.stringWidth(segment)
    if (kept.width >= width) break
    kept.text += segment
  }
  return `${kept.text.trimEnd()}…`
}

/** A session's title. A fork keeps its suffix, which is all that tells it from the original. */
export function clipTitle(title: string, width: number) {
  const [suffix = ""] = / \(fork #\d+\)$/.exec(title) ?? []
  if (suffix.length + 4 > width) return clip(title, width)
  return clip(title.slice(0, title.length - suffix.length), width - suffix.length) + suffix
}

export const quote = (text: string, width = 60) => `"${clipTitle(text, width)}"`
