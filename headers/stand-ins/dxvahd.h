/* Stand-in: the releases of 2020 include this header and use nothing from it. */
