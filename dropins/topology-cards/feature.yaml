when: {hasCards: true}
