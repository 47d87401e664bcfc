team: payments
members: [payments-lead, payments-engineer]
namespaces: [payments-api, payments-batch]
serviceAccounts: [deployer-ci]
