import { server } from "./built.js"

export default (await import(server)).default
