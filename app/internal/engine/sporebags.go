package engine

import (
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"roost/app/api"
	"roost/proto/spore"
)

// The operations behind the HTTP bag API, whose callers are strangers.
const (
	BagPush      api.Op[[]byte, []byte] = "bag-push" // returns what it has not read yet
	BagInventory api.Op[[]byte, []byte] = "bag-inv"
	BagWant      api.Op[[]byte, []byte] = "bag-want"
)

func init() {
	writes(api.ExportBag, onSpore((*sporeSide).exportBag))
	writes(api.ImportBag, onSpore((*sporeSide).importBag))
	writes(BagPush, onSpore(func(s *sporeSide, now time.Time, bag []byte) ([]byte, error) {
		s.directory.stale = true
		return s.node.Push(now, bag), nil
	}))
	reads(BagInventory, onSpore(func(s *sporeSide, now time.Time, _ []byte) ([]byte, error) { return s.node.Inventory(now), nil }))
	writes(BagWant, onSpore(func(s *sporeSide, now time.Time, ids []byte) ([]byte, error) { return s.node.Wanted(now, ids), nil }))
}

func (s *sporeSide) exportBag(now time.Time, want api.Bag) (api.Bag, error) {
	var only *spore.Address
	if want.Target != "" {
		if strings.IndexAny(strings.TrimSpace(want.Target), "#@") != 0 {
			return api.Bag{}, misuse("a bag holds the mail of a #topic or an @peer, and %.40q is neither", want.Target)
		}
		target, err := s.resolve(want.Target)
		if err != nil {
			return api.Bag{}, err
		}
		d := addressed(target)
		if only = &d.Peer; !isDirect(target) {
			only = new(s.topic(d.Topic).Address)
		}
	}
	want.Data, want.Count = s.node.Export(now, only, want.Armor)
	return want, nil
}

func (s *sporeSide) importBag(now time.Time, bag api.Bag) (api.Imported, error) {
	// Editors on Windows may save armor as UTF-16. Envelopes start with no byte order mark, and pass as they are.
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), bag.Data)
	if err != nil {
		return api.Imported{}, misuse("the text cannot be read: %v", err)
	}
	r := s.node.Import(now, data)
	s.directory.stale = true
	out := api.Imported{New: r.New, Known: r.Known, Problems: []string{}}
	for _, problem := range r.Problems {
		out.Problems = append(out.Problems, api.CleanLine(problem))
	}
	return out, nil
}
