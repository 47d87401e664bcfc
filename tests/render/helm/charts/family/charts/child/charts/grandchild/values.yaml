{size: 1, global: {db: {auth: {role: deep}}}}
