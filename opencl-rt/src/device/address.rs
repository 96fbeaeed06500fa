//! What tells two devices of one model apart.

use super::Device;
use crate::sys::api::info;

impl Device {
    /// Whether `pattern`, in lower case, is the device's PCI address or its UUID.
    pub(super) fn has_address(&self, pattern: &str) -> bool {
        // `nvidia-smi` and `rocminfo` put this before a UUID.
        let digits = pattern.trim_start_matches("gpu-").replace('-', "");
        match parse_pci(pattern) {
            Some(wanted) => self.pci_address() == Some(wanted),
            None => {
                digits.len() == 32
                    && self
                        .uuid()
                        .is_some_and(|uuid| u128::from_str_radix(&digits, 16) == Ok(uuid))
            }
        }
    }

    /// The addresses as `lspci` and `nvidia-smi` write them, each after a comma.
    pub(super) fn describe_addresses(&self) -> String {
        let pci = (self.pci_address()).map(|[domain, bus, device, function]| {
            format!(", {domain:04x}:{bus:02x}:{device:02x}.{function:x}")
        });
        let uuid = self.uuid().map(|uuid| format!(", {uuid:032x}"));
        pci.into_iter().chain(uuid).collect()
    }

    /// The domain, the bus, the device and the function.
    fn pci_address(&self) -> Option<[u32; 4]> {
        if let Ok(pci) = self.info(info::DEVICE_PCI_BUS_INFO_KHR) {
            let address = [
                pci.pci_domain,
                pci.pci_bus,
                pci.pci_device,
                pci.pci_function,
            ];
            return (address != [0; 4]).then_some(address);
        }
        // AMD's older query has no domain.
        let [.., bus, device, function] = self.info(info::DEVICE_TOPOLOGY_AMD).ok()?;
        Some([0, bus, device, function].map(u32::from))
    }

    fn uuid(&self) -> Option<u128> {
        let uuid = u128::from_be_bytes(self.info(info::DEVICE_UUID_KHR).ok()?);
        // PoCL gives zeros for a device that has neither address.
        (uuid != 0).then_some(uuid)
    }
}

/// Reads `0000:3b:00.0`, or the same without its domain.
fn parse_pci(text: &str) -> Option<[u32; 4]> {
    let (rest, function) = text.split_once('.')?;
    let (rest, device) = rest.rsplit_once(':')?;
    let (domain, bus) = rest.split_once(':').unwrap_or(("0", rest));
    let number = |digits| u32::from_str_radix(digits, 16).ok();
    Some([
        number(domain)?,
        number(bus)?,
        number(device)?,
        number(function)?,
    ])
}
