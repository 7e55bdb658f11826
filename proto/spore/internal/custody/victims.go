package custody

import (
	"cmp"
	"slices"
)

// victims is a heap of the held entries in eviction order: lowest rank, largest, oldest.
type victims []*Entry

func (v victims) Len() int { return len(v) }

func (v victims) Less(i, j int) bool {
	a, b := v[i], v[j]
	return cmp.Or(cmp.Compare(a.Rank(), b.Rank()), cmp.Compare(b.Size, a.Size), cmp.Compare(a.Slot, b.Slot)) < 0
}

func (v victims) Swap(i, j int) {
	v[i], v[j] = v[j], v[i]
	v[i].place, v[j].place = i, j
}

func (v *victims) Push(x any) {
	x.(*Entry).place = len(*v)
	*v = append(*v, x.(*Entry))
}

func (v *victims) Pop() any {
	last := len(*v) - 1
	e := (*v)[last]
	(*v)[last], *v = nil, (*v)[:last]
	return e
}

// Held lists the held entries that match, oldest first.
func (s *Store) Held(match func(*Entry) bool) []*Entry {
	var list []*Entry
	for _, e := range s.victims {
		if match(e) {
			list = append(list, e)
		}
	}
	slices.SortFunc(list, func(a, b *Entry) int { return cmp.Compare(a.Slot, b.Slot) })
	return list
}
