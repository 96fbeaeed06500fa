//! Where each operating system has its OpenCL library, and what to do if there is none.

pub(crate) struct System {
    /// The names and paths to try, in order.
    pub files: Vec<String>,
    /// Sentences, without the last full stop.
    pub advice: &'static str,
}

impl System {
    /// `os` is spelled as in `std::env::consts::OS`, and `bits` is the width of a pointer.
    pub fn of(os: &str, bits: u32) -> Self {
        const UNIX: &[&str] = &["libOpenCL.so.1", "libOpenCL.so"];
        const FRAMEWORK: &str = "/System/Library/Frameworks/OpenCL.framework/OpenCL";
        let (files, advice): (&[&str], _) = match os {
            "android" => return Self::android(bits),
            "windows" => (
                &["OpenCL.dll"],
                "Install your GPU's driver, which brings it",
            ),
            "macos" => (
                &[FRAMEWORK, "libOpenCL.dylib"],
                "Install an ICD loader and a driver, as with `brew install opencl-icd-loader pocl`",
            ),
            "ios" | "tvos" | "visionos" | "watchos" => (
                &[FRAMEWORK, "libOpenCL.dylib"],
                "This system offers apps no OpenCL, so the app must bring a driver",
            ),
            "linux" => (
                UNIX,
                "Install the ICD loader and a driver: on Debian and Ubuntu, `apt-get install \
                 ocl-icd-libopencl1` and your GPU's driver, or `pocl-opencl-icd` for the CPU. \
                 Fedora and Arch call those packages `ocl-icd` and `pocl`",
            ),
            "freebsd" => (
                UNIX,
                "Install the ICD loader and a driver, as with `pkg install ocl-icd pocl`",
            ),
            _ => (
                UNIX,
                "Install an OpenCL ICD loader and a driver, such as PoCL",
            ),
        };
        let files = files.iter().map(|&file| file.to_owned()).collect();
        Self { files, advice }
    }

    /// Android has no loader: the device's maker ships a driver, or none. An app may open it only by
    /// name, while a program that a shell starts may need its path.
    fn android(bits: u32) -> Self {
        // Most makers, Arm's Mali, Imagination's PowerVR, and Google's Pixel; each with its subfolder.
        const DRIVERS: [(&str, &str); 4] = [
            ("", "libOpenCL.so"),
            ("egl/", "libGLES_mali.so"),
            ("", "libPVROCL.so"),
            ("", "libOpenCL-pixel.so"),
        ];
        let lib = if bits == 64 { "lib64" } else { "lib" };
        let mut files = Vec::from(DRIVERS.map(|(_, name)| name.to_owned()));
        for root in ["/vendor", "/system/vendor", "/system"] {
            files.extend(DRIVERS.map(|(folder, name)| format!("{root}/{lib}/{folder}{name}")));
        }
        let advice = "Only the device's maker can supply OpenCL. From Android 12 on, an app must name \
                      the library in its manifest, as in `<uses-native-library \
                      android:name=\"libOpenCL.so\" android:required=\"false\"/>`, and the same for \
                      `libGLES_mali.so`";
        Self { files, advice }
    }
}

#[cfg(test)]
mod tests {
    use super::System;

    #[test]
    fn each_system_gets_its_own_advice() {
        let advised = [
            ("android", "uses-native-library"),
            ("freebsd", "pkg install"),
            ("ios", "no OpenCL"),
            ("linux", "apt-get"),
            ("macos", "brew"),
            ("netbsd", "such as PoCL"),
            ("windows", "which brings it"),
        ];
        for (os, _) in advised {
            let advice = System::of(os, 64).advice;
            for (other, words) in advised {
                assert_eq!(advice.contains(words), os == other, "{os}: {advice}");
            }
        }
    }

    #[test]
    fn android_tries_the_makers_libraries_of_its_own_width() {
        let tries = |bits, file: &str| System::of("android", bits).files.contains(&file.into());
        assert!(tries(64, "libOpenCL.so") && tries(64, "libGLES_mali.so"));
        assert!(tries(64, "/vendor/lib64/egl/libGLES_mali.so"));
        assert!(tries(32, "/vendor/lib/libOpenCL.so") && !tries(32, "/vendor/lib64/libOpenCL.so"));
    }
}
