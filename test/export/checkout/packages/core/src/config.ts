export type ConfigEntry = object
