package sim

import "github.com/machinetui/machinetui/internal/object"

// adopt gives a new MAPI object its first status.authoritativeAPI.
func (c *controllers) adopt(mapi *item) {
	if mapi != nil && mapi.Migration.Actual == "" && mapi.Migration.Requested != "" {
		c.setStatus(syncManager, mapi, doc{"authoritativeAPI": string(mapi.Migration.Requested)})
	}
}

// migrate takes a requested flip one stage further.
//
// Like the real controller it takes the old side to be the one not requested, and checks at every
// stage that this side is mirrored. Sync is off while Migrating, so a revert or a spec edit
// leaves the flip stuck.
func (c *controllers) migrate(mapi, capi *item) {
	if mapi == nil || capi == nil || mapi.Migration.Requested == mapi.Migration.Actual {
		return
	}
	to := mapi.Migration.Requested
	capiSide := []*item{capi}
	if infra := c.infraOf(capi); infra != nil && capi.Machine != nil {
		capiSide = append(capiSide, infra)
	}
	oldSide := []*item{mapi}
	if to == object.MAPI {
		oldSide = capiSide
	}
	if !mapi.Condition(object.Synchronized).True() || mapi.Migration.SynchronizedGeneration != oldSide[0].Generation {
		return
	}
	if mapi.Migration.Actual != object.Migrating {
		if c.lasted("requested") {
			c.setStatus(syncManager, mapi, doc{"authoritativeAPI": string(object.Migrating)})
		}
		return
	}

	if to == object.MAPI {
		c.annotatePaused(capiSide, "")
	}
	for _, it := range oldSide {
		if !it.Condition(object.Paused).True() {
			return
		}
	}
	if !c.lasted("migrating") {
		return
	}
	if to == object.CAPI {
		c.annotatePaused(capiSide, nil)
	}
	c.setStatus(syncManager, mapi, doc{"authoritativeAPI": string(to), "synchronizedGeneration": int64(0)},
		condition{object.Synchronized, "Unknown", "AuthoritativeAPIChanged", "Waiting for the first sync from " + to.Title()})
}

func (c *controllers) annotatePaused(items []*item, value any) {
	for _, it := range items {
		if it.paused() == (value == nil) {
			c.patch(syncManager, it, nest(value, "metadata", "annotations", object.CAPIPaused))
		}
	}
}
