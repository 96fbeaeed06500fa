/* Stand-in: the Direct3D 11 types that the OpenCL headers mention. */
#pragma once
#include <dxgiformat.h>
#include <wtypes.h>
typedef struct ID3D11Buffer ID3D11Buffer;
typedef struct ID3D11Texture2D ID3D11Texture2D;
typedef struct ID3D11Texture3D ID3D11Texture3D;
