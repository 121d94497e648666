#pragma once

#define IRMILL_VERSION "0.1.0"
