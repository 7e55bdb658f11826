package groupchat

import (
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"roost/app/api"
	"roost/app/internal/names"
	"roost/app/internal/words"
	"roost/proto/group"
	"roost/proto/pigeonhole"
)

// chosen is the member that a command names.
type chosen struct {
	group  *group.Group
	key    pigeonhole.Key
	name   string // as it is shown
	hidden bool
}

// member finds the one other member with a name or the start of a key.
func (a *Adapter) member(now time.Time, who api.Person) (chosen, error) {
	g, err := a.memberOf(who.Group)
	if err != nil {
		return chosen{}, err
	}
	followed := g.People(now)
	people := slices.Concat(followed, g.Hidden())
	known, typed := memberNames(people), strings.ToLower(names.Tidy(who.Member))
	isMeant := func(i int) bool {
		return names.Same(known[i], typed) || names.Same("@"+known[i], typed) ||
			len(typed) >= 6 && strings.HasPrefix(hex.EncodeToString(people[i].Key[:]), typed)
	}
	var matches []chosen
	for i := 1; i < len(people); i++ {
		if isMeant(i) {
			matches = append(matches, chosen{g, people[i].Key, known[i], i >= len(followed)})
		}
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) == 0 && isMeant(0):
		return chosen{}, words.Refuse("%s is you; to go from %s, use `group leave`", known[0], g.Name)
	case len(people) == 1:
		return chosen{}, words.Refuse("you are the only member of %s", g.Name)
	}
	return chosen{}, words.Refuse("no one member of %s is called %q; the others are: %s",
		g.Name, who.Member, strings.Join(known[1:], ", "))
}

func (a *Adapter) removeMember(now time.Time, who api.Person) (api.None, error) {
	m, err := a.member(now, who)
	if err != nil {
		return api.None{}, err
	}
	everyone, unable := m.group.Everyone(), m.group.CannotFollow(m.key)
	var cutOff []string
	for i, name := range memberNames(everyone) {
		if slices.Contains(unable, everyone[i].Key) {
			cutOff = append(cutOff, name)
		}
	}
	switch {
	case len(cutOff) > 0:
		return api.None{}, words.Refuse("nothing was done: shutting %s out would also cut off %s, whom this node has "+
			"not seen run roost 0.2 or later. Use `group hide` to stop reading %[1]s, who can still read, "+
			"or found a new group", m.name, strings.Join(cutOff, ", "))
	case !who.Confirmed:
		return api.None{}, words.Remind("this shuts %s out of %s for everyone, and all will see that you did; "+
			"what they have written stays", m.name, m.group.Name)
	}
	m.group.Remove(m.key)
	return api.None{}, nil
}

func (a *Adapter) hideMember(now time.Time, who api.Person) (api.None, error) {
	m, err := a.member(now, who)
	switch {
	case err != nil || m.hidden:
	case !who.Confirmed:
		err = words.Remind("you will stop reading %s for good; they can still read %s, and what they have written stays. "+
			"You will not meet those whom they add, and those whom you add will not read them",
			m.name, m.group.Name)
	default:
		m.group.Hide(m.key)
	}
	return api.None{}, err
}

func (a *Adapter) nameMember(now time.Time, who api.Person) (api.None, error) {
	m, err := a.member(now, who)
	if err == nil && who.Petname != "" {
		who.Petname, err = names.Check("petname", who.Petname)
	}
	if err == nil {
		m.group.SetPetname(m.key, who.Petname)
	}
	return api.None{}, err
}
