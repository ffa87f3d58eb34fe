/** Long enough for its checkpoint to be packed, and regular enough to pack into a few lines. */
export const REPORT = `First finding. ${"Naïve café ✓. ".repeat(1_300)}Last finding.`
