/* Objects, virtual or in memory, and their classes. */
#ifndef PN_TRANSLATE_OBJECT_H
#define PN_TRANSLATE_OBJECT_H

#include "lua/translate/core.h"

/* class.c */

Class *class_new(Translator *t, Form form);
Class *class_at(Translator *t, const void *what, int which, Form form);
Class *class_unify(Translator *t, Class *a, Class *b);

/* Decides that its objects are made in the heap. */
void class_store(Translator *t, Class *c);

/* Notes that it has objects in memory. */
Class *class_list(Translator *t, Class *c);
Slot *class_slot(Translator *t, Class *c, Key key);
Slot *class_items(Translator *t, Class *c);
void slot_admit(Translator *t, Slot *slot, const Case *c);
int class_offset(const Class *c, const Slot *slot);

/* object.c: virtual objects */

Value object_new(Translator *t, Class *class);
Object *object_edit(Translator *t, int id);
int object_number(Translator *t);
const Entry *object_entry(const Object *o, Key key);
Value object_get(Translator *t, const Object *o, Key key);

/* Sets an entry of an object that no one else has seen. */
void object_init(Translator *t, Value object, Key key, Value v);

/* These end the path if the object may be another too, as it must then go to the heap. */
void object_put(Translator *t, int id, Key key, Value v);
void object_need_identity(Translator *t, int id);

/* Moves the virtual objects that a slot reaches to the heap. */
void object_escape(Translator *t, int index);

/* Likewise those of classes that are stored. They stay virtual until the path parts, so that their
   slots never hold the nils that a constructor replaces. */
void object_settle(Translator *t);

/* An entry, other than an integer's, of any kind of object: [object] -> [value], and
   [object, value] -> []. */
Value object_field(Translator *t, const Case *object, Key key);
void object_set_field(Translator *t, Key key);

/* memory.c: objects in the heap and in the image */

int memory_peek(Translator *t, int address);
void memory_poke(Translator *t, int address, int tag, int word); /* either may be NONE */
int memory_call(Translator *t, int routine, int a, int b);
int memory_word(Translator *t, const Case *object, int address);
int memory_new(Translator *t, Class *class);
Value memory_load(Translator *t, const Case *object, const Slot *slot, int address);

/* The value holds no virtual object. The first also adds it to the slot's type. */
void memory_store(Translator *t, Slot *slot, int address, Value v);
void memory_encode(Translator *t, int address, Value v);

/* Where the value of an integer key is, or 0. */
int memory_find(Translator *t, const Case *object, int key);
void memory_set_item(Translator *t, const Case *object, int key, Value v);
void memory_fill_items(Translator *t, const Case *object, const Object *o); /* it has none yet */

/* Moves `key` to the next integer key, or to the first if that flag is set. Gives where its value
   is, or 0 if there is none. */
int memory_next(Translator *t, const Case *object, int first, int *key);

/* Collects, if that is due. */
void memory_safepoint(Translator *t);

/* Emits what prepares the heap, once its size is known. */
void memory_open(Translator *t);

#endif
