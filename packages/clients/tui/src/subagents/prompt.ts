/** Our binary words the asks of the supervision tools in opencode's own prompt. Stock names only the tool. */
export const hostPrompt = { worded: false }
