/* Stand-in: the VA-API types that the OpenCL headers mention. */
#pragma once
typedef void *VADisplay;
typedef unsigned int VASurfaceID;
typedef struct VAImageFormat VAImageFormat;
