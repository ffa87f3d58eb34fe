import { createContext, useContext } from "solid-js"
import type { Report } from "#view/actions"
import type { Forest } from "./forest"
import type { Route } from "./route"

export const Page = createContext<{
  readonly forest: Forest
  readonly route: Route
  readonly tell: (report: Report) => void
}>()

export const usePage = () => useContext(Page)!
