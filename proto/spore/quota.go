package spore

import (
	"roost/proto/spore/internal/bound"
	"roost/proto/spore/internal/envelope"
)

// Quotas (§10), in bytes a second and bytes. A radio is far slower than any of them; what limits
// it is the share of airtime that relaying gets.
var (
	sourceQuota   = bound.Bucket{Rate: 64 << 10, Burst: 2 << 20}
	destQuota     = bound.Bucket{Rate: 1 << 20, Burst: 8 << 20}
	unsignedQuota = bound.Bucket{Rate: 256 << 10, Burst: 4 << 20}
	bagQuota      = bound.Bucket{Rate: 1 << 20, Burst: 8 << 20}
	// trialQuota counts the keys that strangers can make the node try in vain.
	trialQuota = bound.Bucket{Rate: 500, Burst: 5000}
)

type quotas struct {
	sources, dests         *bound.Table[Address, *bound.Bucket]
	unsigned, bags, trials bound.Bucket
}

func newQuotas() quotas {
	return quotas{
		sources:  bound.NewTable[Address, *bound.Bucket](maxQuotaBuckets),
		dests:    bound.NewTable[Address, *bound.Bucket](maxQuotaBuckets),
		unsigned: unsignedQuota, bags: bagQuota, trials: trialQuota,
	}
}

func bucketFor(table *bound.Table[Address, *bound.Bucket], key Address, fresh bound.Bucket) *bound.Bucket {
	b := table.Get(key)
	if b == nil {
		b = &fresh
		table.Put(key, b)
	}
	return b
}

// withinQuota charges an arrival. Only a verified signature has a quota of its own; everything
// else shares one. What is refused is not remembered, and so can come again.
func (n *Node) withinQuota(a *arrival) bool {
	if a.trusted {
		return true
	}
	size, contact := float64(a.Size()), a.verified() && n.contacts.Has(a.sender)
	if a.Dest == n.address && a.Has(envelope.Encrypted) && !contact && !n.quotas.trials.Open(n.now) {
		return false
	}
	// A folder is read only once, so what was refused there would not come again.
	if a.id.Stamp() >= exemptStamp || a.link != nil && a.link.Medium != Wire {
		return true
	}
	source := &n.quotas.unsigned
	if a.verified() {
		source = bucketFor(n.quotas.sources, a.sender, sourceQuota)
	}
	if !source.Take(n.now, size) {
		return false
	}
	return contact || a.Dest == sosTopic || bucketFor(n.quotas.dests, a.Dest, destQuota).Take(n.now, size)
}

// mayTry charges for trying so many keys on an arrival, and refuses when strangers have had
// their share of the processor.
func (n *Node) mayTry(a *arrival, keys int) bool {
	return a.trusted || n.contacts.Has(a.sender) || n.quotas.trials.Take(n.now, float64(keys))
}
