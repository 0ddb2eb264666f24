from featlib.ui.navigation import open_page

bench = open_page("select")
