/* Stand-in: the Direct3D 10 types that the OpenCL headers mention. */
#pragma once
#include <dxgiformat.h>
#include <wtypes.h>
typedef struct ID3D10Buffer ID3D10Buffer;
typedef struct ID3D10Texture2D ID3D10Texture2D;
typedef struct ID3D10Texture3D ID3D10Texture3D;
