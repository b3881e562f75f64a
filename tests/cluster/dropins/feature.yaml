apiServer: {mounts: [/etc/lab/tokens, /etc/lab/late.txt], flags: {token-auth-file: /etc/lab/tokens}}
