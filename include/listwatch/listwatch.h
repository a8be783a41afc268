/* All of liblistwatch but typed.h, which is large. */
#ifndef LISTWATCH_LISTWATCH_H
#define LISTWATCH_LISTWATCH_H

#include <listwatch/client.h>
#include <listwatch/context.h>
#include <listwatch/controller.h>
#include <listwatch/draft.h>
#include <listwatch/dynamic.h>
#include <listwatch/election.h>
#include <listwatch/error.h>
#include <listwatch/handler.h>
#include <listwatch/informer.h>
#include <listwatch/keys.h>
#include <listwatch/metadata.h>
#include <listwatch/object.h>
#include <listwatch/queue.h>
#include <listwatch/recorder.h>
#include <listwatch/rest.h>
#include <listwatch/selector.h>
#include <listwatch/units.h>
#include <listwatch/version.h>
#include <listwatch/watch.h>

#endif
