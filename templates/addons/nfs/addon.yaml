version: 1
title: NFS server
enabledBy: [{hasNfsData: true}]
