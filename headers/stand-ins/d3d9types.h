/* Stand-in: the real type is an enumeration of this size. */
#pragma once
typedef unsigned int D3DFORMAT;
