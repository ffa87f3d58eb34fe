import { tui } from "./built.js"

export default (await import(tui)).default
