/* Stand-in: the Windows types that the OpenCL headers mention. */
#pragma once
typedef unsigned int UINT;
typedef void *HANDLE;
