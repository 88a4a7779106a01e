# Nothing is declared for other modules. This is compiled because Python calls its audit hook at each `id`.
