#include "formats/image/picture.h"

#include <stdlib.h>

bool picture_check_size(const Picture *picture, Error *error) {
    long long width = picture->width, height = picture->height;
    if (width < 1 || height < 1)
        return error_set(error, "a picture of %lld x %lld pixels is empty", width, height);
    if (width > PICTURE_MAX_PIXELS / height)
        return error_set(error, "a picture of %lld x %lld pixels is over the limit of %lld pixels", width,
                         height, (long long)PICTURE_MAX_PIXELS);
    return true;
}

bool picture_allocate(Picture *picture, Error *error) {
    if (!picture_check_size(picture, error))
        return false;
    picture->samples = calloc(picture_sample_count(picture), picture->is_deep ? 2 : 1);
    return picture->samples ||
           error_set_kind(error, ERROR_NO_MEMORY, "not enough memory for a picture of %lld x %lld pixels",
                          (long long)picture->width, (long long)picture->height);
}
