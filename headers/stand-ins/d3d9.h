/* Stand-in: the Direct3D 9 types that the OpenCL headers mention. */
#pragma once
#include <d3d9types.h>
#include <wtypes.h>
typedef struct IDirect3DSurface9 IDirect3DSurface9;
