{{ never parsed
