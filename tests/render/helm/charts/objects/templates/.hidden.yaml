ignored: true
