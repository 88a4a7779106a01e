# Nothing is declared for other modules. A module with this file beside it is compiled when garray is installed.
