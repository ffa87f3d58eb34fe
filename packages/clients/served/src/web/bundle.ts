import bundle from "./main.ts?browser"

export const { script } = bundle
