//! Says which new objects a recorder keeps, and with what site and tag.

use super::address_map::{AddressMap, Shadow};
use super::example_tracker::ExampleTracker;
use super::flight::Flight;
use super::object_sampler::ObjectSampler;
use super::sample_tag::SampleTag;
use super::site_resolver::SiteResolver;
use heapscope_core::Result;
use heapscope_core::heap::SiteId;

/// The `repr` makes the variant one byte to read, where Rust would pack it into a field.
#[derive(Default)]
#[repr(u8)]
pub enum Policy {
    /// Every object, with the app's line.
    #[default]
    Every,
    /// A sample of the objects, each with the app's line, its weight and its flight.
    Window(ObjectSampler),
    /// Every object, with its test example. Under a library's frames, only some have the app's line.
    Suite(ExampleTracker),
}

impl Policy {
    /// The kind of table that suits as many objects as it keeps.
    pub fn address_map(&self) -> AddressMap {
        if matches!(self, Self::Suite(_)) { AddressMap::Most(Shadow::default()) } else { AddressMap::default() }
    }

    /// Whether the recording goes on in a forked child.
    pub fn follows_forks(&self) -> bool {
        matches!(self, Self::Every)
    }

    /// The flights that its tags refer to.
    pub fn flights(&self) -> &[Flight] {
        if let Self::Window(sampler) = self { &sampler.flights } else { &[] }
    }

    /// The tag of the object that is being allocated, if it is to be kept. Call it once for each, with the GVL.
    #[inline]
    pub fn choose(&mut self) -> Option<SampleTag> {
        match self {
            Self::Every => Some(SampleTag::PLAIN),
            Self::Window(sampler) => sampler.draw(),
            Self::Suite(tracker) => Some(tracker.tag()),
        }
    }

    /// The site of the object that was just chosen.
    ///
    /// # Safety
    /// The calling thread holds the GVL.
    #[inline]
    pub unsafe fn site(&mut self, resolver: &mut SiteResolver) -> Result<Option<SiteId>> {
        if let Self::Suite(tracker) = self {
            // SAFETY: the caller holds the GVL.
            let Some((near, site)) = unsafe { resolver.nearest() }? else { return Ok(None) };
            if near.app.is_some() || !tracker.seeks_app(near.innermost) {
                return Ok(Some(site));
            }
        }
        // SAFETY: the caller holds the GVL.
        unsafe { resolver.running(usize::MAX) }
    }
}
