import { createContext, useContext } from "solid-js"
import type { Deeds } from "./deeds"
import type { Forest } from "./forest"
import type { Route } from "./route"

export const Page = createContext<{ readonly forest: Forest; readonly route: Route; readonly deeds: Deeds }>()

export const usePage = () => useContext(Page)!
