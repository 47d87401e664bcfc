team: search
members: [search-engineer]
namespaces: [search]
