package chat

import (
	"cmp"
	"slices"
	"strings"

	"roost/app/internal/names"
)

// Another roost has an address on SPORE and one on LXMF, and proves that they are twins. It is one
// person here, whose name means the address with the older conversation, or else SPORE's. The name
// with one of these endings means the address on that network.
const (
	OnSpore = "/spore"
	OnLXMF  = "/lxmf"
)

// Standing is what one network knows of an address, for the sake of its twin on the other.
type Standing struct {
	HasKey                     bool // so its signature can be checked
	Contact, Verified, Blocked bool
}

func endingOf(address string) string {
	const sporeDigits = 16
	if len(address) == sporeDigits {
		return OnSpore
	}
	return OnLXMF
}

// cutEnding splits the ending, if there is one, off a name that has been folded.
func cutEnding(typed string) (name, ending string) {
	for _, ending := range []string{OnSpore, OnLXMF} {
		if name, found := strings.CutSuffix(typed, ending); found {
			return name, ending
		}
	}
	return typed, ""
}

// joinTwins makes one person of each pair, under the address that leads. It gives each address its twin.
func (p *People) joinTwins(all []names.Person) (joined []names.Person, twins map[string]string) {
	twins = map[string]string{}
	claimant := map[string]int{} // by SPORE address
	for i, person := range all {
		// A node that has changed its LXMF identity has vouched for both. The one that the user knows stays.
		if earlier, taken := claimant[person.Twin]; person.Twin != "" && (!taken || all[earlier].Petname == "") {
			claimant[person.Twin] = i
		}
	}
	if len(claimant) == 0 {
		return all, twins
	}
	// The other does not contest the name, since it is the same person's.
	for i, person := range all {
		if person.Twin != "" && claimant[person.Twin] != i {
			all[i].Name += OnLXMF
		}
	}
	began := p.conversations()
	for i, spore := range all {
		at, claimed := claimant[spore.Key]
		if !claimed {
			continue
		}
		lxmf := all[at]
		twins[spore.Key], twins[lxmf.Key] = lxmf.Key, spore.Key
		first, second := spore, lxmf
		if ours, theirs := began["@"+lxmf.Key], began["@"+spore.Key]; ours != 0 && (theirs == 0 || ours < theirs) {
			first, second = lxmf, spore
		}
		first.Name, first.Petname = cmp.Or(first.Name, second.Name), cmp.Or(first.Petname, second.Petname)
		all[i], all[at] = first, names.Person{}
	}
	return slices.DeleteFunc(all, func(person names.Person) bool { return person.Key == "" }), twins
}

// Twin returns the other address of somebody who has two, or nothing. Second tells that it is the other that leads.
func (p *People) Twin(address string) (twin string, second bool) {
	p.refresh()
	return p.twins[address], p.seconds[address]
}

// PersonsName is Name without the ending that says which of two addresses is meant.
func (p *People) PersonsName(address string) string {
	if twin, second := p.Twin(address); second {
		address = twin
	}
	return p.Name(address)
}

// NameToKeep is the name under which to remember somebody whom the user writes to, or empty if it is in doubt.
func (p *People) NameToKeep(address string) string {
	if name := p.PersonsName(address); !strings.Contains(name, "~") {
		return name
	}
	return ""
}

// matchingOn is Matching for a name with an ending.
func (p *People) matchingOn(name, ending string) (addresses []string) {
	for _, address := range p.matching(name) {
		if endingOf(address) != ending {
			address = p.twins[address]
		}
		if address != "" {
			addresses = append(addresses, address)
		}
	}
	return addresses
}
