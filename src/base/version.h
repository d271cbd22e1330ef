#ifndef PN_VERSION_H
#define PN_VERSION_H

#define VERSION "0.2.0"

#endif
