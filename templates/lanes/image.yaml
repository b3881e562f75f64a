# What `kci lane image` takes from the host, beside kci, its driver and QEMU.
programs: [qemu-img, ldd, bash, sh, env, basename, cat, chmod, cp, cut, date, dirname, find, grep, head, id, install, ln, ls, mkdir, mktemp, mv,
  readlink, rm, sed, seq, sleep, sort, tail, tee, test, timeout, touch, tr, uname, unshare, wc, xargs]
programsIfPresent: [awk, curl, diff, gzip, helm, jq, make, skopeo, tar]
filesIfPresent: [/etc/ssl/certs/ca-certificates.crt, /etc/pki/tls/certs/ca-bundle.crt, /etc/containers/policy.json]
texts:
  etc/passwd: "root:x:0:0::/root:/bin/bash\nkci:x:65532:65532::/scratch:/bin/bash\n"
  etc/group: "root:x:0:\nkci:x:65532:\n"
writableFolders: [scratch, var/tmp, work]
workingFolder: /work
user: "65532:65532"
environment: [LD_LIBRARY_PATH=/usr/lib, HOME=/scratch, LANG=C]
